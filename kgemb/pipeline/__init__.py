"""Jobs that need several parts of kgemb: build, train, add and remove."""
