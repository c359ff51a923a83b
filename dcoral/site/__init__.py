"""A site's own use: predictions, their calibration, a replay of the queue, and the report."""
