"""Tables, sentences, plots and the notebooks' helpers. They read records, and train nothing."""
