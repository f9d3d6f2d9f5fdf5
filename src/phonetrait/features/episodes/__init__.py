"""Tables rebuilt from raw events and shared by measures: sessions, tracks and places."""
