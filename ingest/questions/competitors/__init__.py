"""Questions about users, and how they rank."""
