"""When jobs run: cron's semantics, the daemon, and exports for the system's schedulers."""
