"""What each earlier format holds, field by field. These never change.

The latest format is the classes in memory, and gets its copy here when the next one is begun.
"""
