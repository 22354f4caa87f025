"""Runs the stages that studies declare: settings, stamps, the command and the DVC files."""
