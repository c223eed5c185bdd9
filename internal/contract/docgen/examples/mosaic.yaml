eventTypes:
  youtube.description_match.observed:
    description: The description of a YouTube video matches a tracked brand.
    example:
      source: youtube
      brand: {id: 0b6f3c52-7d1e-4a98-9c40-5e2a8d71f603, name: Northwind}
      trackedBrand: {id: c41d9a07-2b85-4f6e-8a13-97d0e5b3c2f8}
