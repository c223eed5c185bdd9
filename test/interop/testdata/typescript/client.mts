import createClient from "openapi-fetch";
import type { components, paths } from "./foreshock.js";
import type { components as mosaic } from "./mosaic.js";
import type { components as standard } from "./standard.js";

type Schemas = components["schemas"];

interface Order {
  total: number;
}

export async function runScenario(baseUrl: string, key: string, url: string): Promise<string[]> {
  const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
  const params = { query: { tenant: "acme" } };

  const created = await client.POST("/v1/destinations", { params, body: { url } });
  if (created.data?.data.kind !== "webhook") throw new Error(JSON.stringify(created.error));
  const secret: string = created.data.data.signingSecret;

  await client.POST("/v1/events", { params, body: { type: "order.created", data: { total: 12 } } });
  const data: Schemas["Data_ExposureRevoked"] = { customer_address_ref: "a", evidence_ref: "e", stage: "STALE" };
  await client.POST("/v1/events", { params, body: { type: "exposure.revoked", data } });
  const { error } = await client.POST("/v1/events", { params, body: { type: "exposure.revoked", data: { ...data, stage: "CLEARED" } } });

  const output: string[] = [secret.slice(0, 6), error?.code ?? "accepted"];
  const feed = await client.GET("/v1/exposure", { params });
  for (const event of feed.data?.data ?? []) {
    output.push(event.event_type);
    if (isRevocation(event)) output.push(event.stage);
  }
  return output;
}

function isRevocation(event: Schemas["PublicEvent"]): event is Schemas["Event_ExposureRevoked"] {
  return event.event_type === "exposure.revoked";
}

export function buildRequests(order: Order): [Schemas["Event"], Schemas["Event"], Schemas["Report"], Schemas["Closing"]] {
  return [{ type: "order.created", data: order }, { type: "order.listed", data: [order] }, { data: order }, { data: { total: 12 } }];
}

export function readIds(page: standard["schemas"]["PagePublicEvent"], body: mosaic["schemas"]["WebhookBody"]): string[] {
  return [page.data[0].id, page.data[0].timestamp, body.deliveryId, body.data.id];
}

export const code: Schemas["Problem"]["code"] = "cursor_expired";
// @ts-expect-error: not a problem code
export const unknownCode: Schemas["Problem"]["code"] = "cursor_gone";
export const reason: Schemas["Delivery"]["reason"] = "retries_exhausted";
// @ts-expect-error: not a reason
export const unknownReason: Schemas["Delivery"]["reason"] = "exhausted";
// @ts-expect-error: not the stage of a revocation
export const unknownStage: Schemas["Event_ExposureRevoked"]["stage"] = "CLEARED";
