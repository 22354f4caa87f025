"""The game's speakers and listeners, and labels for what they do."""
