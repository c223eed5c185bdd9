package domain

// InvalidMessagesRule names the account alert that is open while a source has invalid messages.
const InvalidMessagesRule = "invalid_messages"
