"""The history network: its inputs, layers, estimator, online learning, calibration and storage."""
