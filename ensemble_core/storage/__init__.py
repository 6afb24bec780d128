"""What is kept on disk. All of it is plain data: nothing is unpickled or run."""
