"""What every layer uses: argument checks, atomic files, compiled loops, resampling and the plot style."""
