"""The contract that every adapter meets, and the helpers that adapters share."""
