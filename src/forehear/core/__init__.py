"""What every layer shares: errors, units, sounds, result metadata and vector arithmetic."""
