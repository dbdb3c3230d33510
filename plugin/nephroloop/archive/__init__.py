"""All that talks to Girder."""
