"""The commands that read the log and set pins, in a shell and in the console."""
