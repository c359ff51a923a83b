"""A backfilling scheduler, and what its schedules mean for those who wait."""
