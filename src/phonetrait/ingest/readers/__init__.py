"""One reader for each platform: it recognises its files and translates them to plain streams."""
