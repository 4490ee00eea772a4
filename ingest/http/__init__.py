"""The one HTTP client. Nothing else imports httpx."""
