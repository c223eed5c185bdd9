// Runs oidc-provider on a loopback port, and prints its issuer URL. It then reads {clientSecret, redirectUri} to register the client.
// The user named "sam" is in the group helpdesk, and any other in none.
import { once } from "node:events";
import { createServer } from "node:http";
import { json, text } from "node:stream/consumers";
import Provider from "oidc-provider";

const server = createServer().listen(0, "127.0.0.1");
await once(server, "listening");
// The browser treats localhost and 127.0.0.1 as different sites, so the redirect is cross-site, as in production.
const issuer = `http://localhost:${server.address().port}`;
console.log(issuer);

const { clientSecret, redirectUri } = await json(process.stdin);
const provider = new Provider(issuer, {
  clients: [{ client_id: "tidings", client_secret: clientSecret, redirect_uris: [redirectUri] }],
  claims: { openid: ["sub"], email: ["email"], groups: ["groups"] },
  pkce: { required: () => true },
  // The built-in pages load fonts from another host.
  features: { devInteractions: { enabled: false } },
  renderError: (context, error) => void (context.body = error),
  findAccount: (_context, accountId) => ({
    accountId,
    claims: () => ({ sub: accountId, email: `${accountId}@example.com`, groups: accountId === "sam" ? ["helpdesk"] : [] }),
  }),
});
const handleProviderRequest = provider.callback();

/** @type {import("node:http").RequestListener} */
async function handleInteraction(request, response) {
  const { params } = await provider.interactionDetails(request, response);
  if (request.method === "GET") {
    response.setHeader("Content-Type", "text/html");
    response.end(`<form method="post"><label for="user">User name</label><input id="user" name="user"></form>`);
    return;
  }
  const accountId = new URLSearchParams(await text(request)).get("user");
  const grant = new provider.Grant({ accountId, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  await provider.interactionFinished(request, response, { login: { accountId }, consent: { grantId: await grant.save() } });
}

server.on("request", (request, response) => (request.url.startsWith("/interaction/") ? handleInteraction : handleProviderRequest)(request, response));
console.log("ready");
