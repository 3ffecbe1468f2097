"""The checks of daily_work.py."""
