"""What every layer uses: checks, atomic files, compiled loops, resampling and the plot style."""
