"""What the commands share: options, input files, output files and messages."""
