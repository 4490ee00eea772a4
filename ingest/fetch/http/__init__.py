"""The HTTP client. Nothing else imports httpx."""
