"""What the bases and the algorithms are built from, so that their own files hold the method."""
