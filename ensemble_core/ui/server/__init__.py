"""What the server does outside any page."""
