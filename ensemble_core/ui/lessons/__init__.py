"""One module a lesson: something to touch, and a picture that answers."""
