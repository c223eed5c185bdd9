# The events of the built-in mosaic profile, which adds id, object, type and classification to the data. The result is
# EventResponse.data in the OpenAPI document. The contract shows only these members of the data, so others are allowed.
#
#   tidings serve --catalog examples/catalog/mosaic.yaml --profile mosaic
eventTypes:
  youtube.description_match.observed:
    description: The description of a YouTube video matches a tracked brand.
    example:
      source: youtube
      brand: {id: 0b6f3c52-7d1e-4a98-9c40-5e2a8d71f603, name: Northwind}
      trackedBrand: {id: c41d9a07-2b85-4f6e-8a13-97d0e5b3c2f8}
    schema:
      type: object
      required: [source, brand, trackedBrand]
      properties:
        source: {type: string, const: youtube}
        brand:
          type: object
          required: [id, name]
          properties:
            id: {$ref: "#/$defs/id"}
            name: {type: string}
        trackedBrand:
          type: object
          required: [id]
          properties:
            id: {$ref: "#/$defs/id"}
      $defs:
        id: {type: string, format: uuid}
