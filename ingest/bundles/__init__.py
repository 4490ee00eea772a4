"""A bundle: the results that a paper cites, frozen in one zip file that its readers can check."""
