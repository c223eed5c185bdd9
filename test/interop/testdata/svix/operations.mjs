// Usage: node operations.mjs SERVER_URL KEY. Calls every operation of the Svix API through the official SDK.
import assert from "node:assert/strict";
import { on, once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { MessageStatus, Webhook, messageInRaw } from "svix";
import { createCheckedClient, listResultMismatches } from "./checked_client.mjs";

const [serverUrl, key] = process.argv.slice(2);
assert.equal(new URL(serverUrl).hostname, "127.0.0.1");
const svix = createCheckedClient(serverUrl, key);
const timeout = AbortSignal.timeout(60_000);

const receiver = createServer().listen(0, "127.0.0.1");
await once(receiver, "listening");
const url = `http://127.0.0.1:${receiver.address().port}/`;
const requests = on(receiver, "request", { signal: timeout });

/** @type {() => Promise<{headers: Record<string, string>, body: string}>} */
async function receiveWebhook() {
  const [request, response] = (await requests.next()).value;
  const body = await text(request);
  response.end("received");
  return { headers: request.headers, body };
}

/** @type {(count: number) => Promise<import("svix").MessageAttemptOut[]>} */
async function waitForAttempts(count) {
  for (;;) {
    const { data } = await svix.messageAttempt.listByMsg("acme", "order-1", { withContent: true });
    if (data.length === count) return data;
    await setTimeout(20, undefined, { signal: timeout });
  }
}

await svix.health.get();

const app = await svix.application.create({ name: "Acme", uid: "acme" });
assert.match(app.id, /^app_[A-Za-z0-9]{27}$/);
assert.deepEqual(listResultMismatches("application", "get", { ...app, name: undefined, metadata: { a: 1 } }), [
  "application.get.name",
  "application.get.metadata.a",
]);
assert.equal((await svix.application.getOrCreate({ name: "Other", uid: "acme" })).id, app.id);
await svix.application.upsert(app.id, { name: "Acme", uid: "acme", throttleRate: 500 });
await svix.application.patch("acme", { metadata: { plan: "pro" } });
assert.partialDeepStrictEqual(await svix.application.get("acme"), { throttleRate: 500, metadata: { plan: "pro" } });
assert.partialDeepStrictEqual(await svix.application.list({ limit: 1 }), { iterator: app.id, prevIterator: `-${app.id}`, done: true });

const eventType = "order.created";
const schemas = { 1: { type: "object", examples: [{ first: true }, { second: true }] } };
await svix.eventType.create({ name: eventType, description: "First" });
await svix.eventType.upsert(eventType, { description: "Second", schemas });
await svix.eventType.patch(eventType, { groupName: "orders" });
assert.partialDeepStrictEqual(await svix.eventType.get(eventType), { description: "Second", groupName: "orders" });
assert.deepEqual((await svix.eventType.list({ withContent: true })).data[0].schemas, schemas);

const message = await svix.message.create("acme", { eventType, eventId: "order-1", channels: ["eu"], payload: { total: 1 } });
assert.match(message.id, /^msg_[A-Za-z0-9]{27}$/);
assert.deepEqual((await svix.message.get("acme", "order-1", { withContent: true })).payload, { total: 1 });
assert.equal((await svix.message.list("acme", { eventTypes: [eventType, "other"], before: new Date(Date.now() + 1000) })).data[0].id, message.id);

const endpoint = await svix.endpoint.create("acme", { url, uid: "hook", disabled: true });
assert.match(endpoint.id, /^ep_[A-Za-z0-9]{27}$/);
await svix.endpoint.upsert("acme", "hook", { url, uid: "hook", eventTypes: [eventType] });
await svix.endpoint.patch("acme", endpoint.id, { description: "Orders" });
assert.partialDeepStrictEqual(await svix.endpoint.get("acme", "hook"), { description: "Orders", disabled: false, eventTypes: [eventType] });
assert.equal((await svix.endpoint.list("acme")).data[0].id, endpoint.id);
await svix.endpoint.setHeaders("acme", "hook", { headers: { "X-Old": "1", Authorization: "Bearer a" } });
await svix.endpoint.patchHeaders("acme", "hook", { headers: { "X-New": "2" }, deleteHeaders: ["X-Old"] });
assert.deepEqual(await svix.endpoint.getHeaders("acme", "hook"), { headers: { "X-New": "2" }, sensitive: ["Authorization"] });
const oldSecret = await svix.endpoint.getSecret("acme", "hook");
const newSecret = await svix.endpoint.rotateSecret("acme", "hook", { gracePeriodSeconds: 0 });

const since = new Date(Date.now() - 3_600_000);
assert.match((await svix.endpoint.replayMissing("acme", "hook", { since })).id, /^qtask_[A-Za-z0-9]{27}$/);
const { headers, body } = await receiveWebhook();
assert.partialDeepStrictEqual(headers, { "svix-id": message.id, "x-new": "2", authorization: "Bearer a" });
assert.equal(body, '{"total":1}');
new Webhook(newSecret.key).verify(body, headers);
assert.throws(() => new Webhook(oldSecret.key).verify(body, headers));
await waitForAttempts(1);
await svix.endpoint.recover("acme", "hook", { since });
await svix.endpoint.bulkReplay("acme", "hook", { since, channel: "eu", status: MessageStatus.Success });
await receiveWebhook();
await waitForAttempts(2);
await svix.messageAttempt.resend("acme", message.id, "hook");
await receiveWebhook();
const [attempt] = await waitForAttempts(3);
assert.match(attempt.id, /^atmpt_[A-Za-z0-9]{27}$/);
assert.partialDeepStrictEqual(attempt, { url, response: "received", responseStatusCode: 200, endpointId: endpoint.id });
assert.deepEqual(await svix.messageAttempt.get("acme", "order-1", attempt.id), attempt);
const endpointAttempts = await svix.messageAttempt.listByEndpoint("acme", "hook", { withMsg: true, withContent: true });
assert.deepEqual(endpointAttempts.data[0].msg.payload, { total: 1 });
assert.equal((await svix.messageAttempt.listAttemptedMessages("acme", "hook")).data[0].statusText, "success");
assert.equal((await svix.messageAttempt.listAttemptedDestinations("acme", "order-1")).data[0].id, endpoint.id);
assert.equal((await svix.endpoint.getStats("acme", "hook", { since })).success, 1);

const example = await svix.endpoint.sendExample("acme", "hook", { eventType, exampleIndex: 1 });
assert.equal((await receiveWebhook()).body, '{"second":true}');
await svix.message.create("acme", messageInRaw(eventType, "[1,  2]", "application/json"));
assert.equal((await receiveWebhook()).body, "[1,  2]");
await svix.messageAttempt.expungeContent("acme", "order-1", attempt.id);
await svix.message.expungeContent("acme", "order-1");
assert.deepEqual((await svix.message.bulkExpungeContent("acme", { ids: [example.id] })).results, { [example.id]: "expunged" });

const access = await svix.authentication.appPortalAccess("acme", { sessionId: "user-1" });
const portal = createCheckedClient(serverUrl, access.token);
await portal.endpoint.list("acme");
await assert.rejects(portal.application.list(), { code: 403 });
await svix.authentication.expireAll("acme", { sessionIds: ["user-2"] });
await portal.authentication.logout();
await assert.rejects(portal.endpoint.list("acme"), { code: 401 });

await assert.rejects(svix.application.create({ name: "" }), (error) => error.code === 422 && error.body.detail[0].loc.join() === "body,name");
await assert.rejects(svix.message.expungeAllContents("acme"), (error) => error.code === 501);
await svix.endpoint.delete("acme", "hook");
await svix.eventType.delete(eventType, { expunge: true });
await svix.application.delete("acme");
await assert.rejects(svix.application.get("acme"), (error) => error.code === 404 && error.body.code === "not_found");
receiver.close().closeAllConnections();
