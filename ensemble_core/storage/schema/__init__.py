"""What each released format holds, field by field.

These never change once released. The classes in memory are converted to and from them, so a
renamed field or a new default there fails a test instead of breaking a file.
"""
