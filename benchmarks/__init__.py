"""Each module measures something beside a baseline. Run one as `python -m benchmarks.NAME`."""
