"""Times are in milliseconds, and distances in metres."""

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

EARTH_METRES = 6_371_008.8
"""The mean radius."""
