"""What a user sees and asks for: the dashboard and the commands."""
