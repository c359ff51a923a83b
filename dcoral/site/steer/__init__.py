"""Head starts on a live scheduler, in one short run."""
