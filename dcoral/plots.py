"""The figures of the notebooks. Each function returns a matplotlib `Figure`."""

from dcoral.workload.plots import class_shares, near_the_limit, request_against_runtime

__all__ = ["class_shares", "near_the_limit", "request_against_runtime"]
