"""What every layer needs: forms, settings, verdicts, the caller's line and the profiler."""
