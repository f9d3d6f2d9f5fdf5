"""From clean logs to behavioural features."""
