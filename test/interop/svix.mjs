// Reads {secret, requests: [{headers, body}]} and prints the result of Svix's library for each request:
// "" if its signature is valid, and otherwise the error message.
import { json } from "node:stream/consumers";
import { Webhook, WebhookVerificationError } from "svix";

const { secret, requests } = await json(process.stdin);
const webhook = new Webhook(secret);
const results = requests.map(({ headers, body }) => {
  try {
    webhook.verify(body, headers);
    return "";
  } catch (error) {
    if (error instanceof WebhookVerificationError) return error.message;
    throw error;
  }
});
console.log(JSON.stringify(results));
