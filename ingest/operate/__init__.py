"""Running unattended: backups, scheduled jobs, the webhook and logs."""
