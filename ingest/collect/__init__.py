"""Where reads come from. Collectors yield dated reads, and write nothing."""
