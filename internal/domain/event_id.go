package domain

// EventIDPunctuation is what an event id may contain besides ASCII letters and digits.
// It has no dot, because a dot separates the id from the timestamp in signed content.
const EventIDPunctuation = "_-:@+=~|"
