GaussianMethod = None
