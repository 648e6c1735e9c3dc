"""The spaCy component, and the attributes that it gives to spans."""
