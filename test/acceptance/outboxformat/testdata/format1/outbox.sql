-- Created by `tidings outbox schema` at commit 19f42fd, and dumped with pg_dump --column-inserts. Never edit or regenerate it.
-- That server wrote the error column and the lease, and was killed. The lease was then backdated and the pending rows inserted.
CREATE TABLE public.tidings_outbox (
    "position" bigint NOT NULL,
    tenant text NOT NULL,
    type text NOT NULL,
    data text NOT NULL,
    id text DEFAULT ((((lpad(to_hex(((EXTRACT(epoch FROM clock_timestamp()) * (1000)::numeric))::bigint), 12, '0'::text) || '7'::text) || replace(substr((gen_random_uuid())::text, 16), '-'::text, ''::text)))::uuid)::text NOT NULL,
    occurred_at timestamp with time zone DEFAULT now(),
    classification text,
    ordering_key text,
    subjects text[],
    novelty jsonb,
    error text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000', vacuum_truncate='false');
CREATE UNLOGGED TABLE public.tidings_outbox_lease (
    single boolean DEFAULT true NOT NULL,
    node text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    CONSTRAINT tidings_outbox_lease_single_check CHECK (single)
);
ALTER TABLE public.tidings_outbox ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.tidings_outbox_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (2, 'acme', 'order.paid', '{"total":', 'invalid-data', '2026-03-01 10:00:00+00', NULL, NULL, NULL, NULL, 'invalid: data: must be valid JSON, with no name twice in an object');
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (3, 'acme', 'order.paid', '{}', 'invalid.id', '2026-03-01 10:00:00+00', NULL, NULL, NULL, NULL, 'invalid: id: must be at most 200 ASCII letters, digits and marks out of _-:@+=~|, and not start with a dot');
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (4, 'acme', 'order.created', '{"z": 1.10,"a":"<é>"}', '01a2f50f-758e-7602-ad25-838aaee89da1', '2026-03-01 11:00:00+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (5, 'acme', 'order.paid', '{"total":9}', 'all-columns', '2026-03-01 12:00:00.123456+00', 'live', 'order-1', '{person:1,person:2}', '{"channel": "web"}', NULL);
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (6, 'acme', 'order.paid', '{}', 'baseline', NULL, 'baseline', NULL, NULL, NULL, NULL);
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (7, 'acme', 'order.paid', '{}', 'suppressed', '2026-03-01 11:00:00+00', NULL, NULL, '{person:3}', NULL, NULL);
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (8, 'acme', 'order.paid', '[]', 'pending-invalid', '2026-03-01 11:00:00+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tidings_outbox ("position", tenant, type, data, id, occurred_at, classification, ordering_key, subjects, novelty, error) OVERRIDING SYSTEM VALUE VALUES (9, 'globex', 'order.paid', '{}', 'other-tenant', '2026-03-01 11:00:00+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.tidings_outbox_lease (single, node, expires_at) VALUES (true, 'V4M7372BMKNEIWPOSCDRJQ5ORI', '2026-03-01 10:00:03+00');
SELECT pg_catalog.setval('public.tidings_outbox_position_seq', 9, true);
ALTER TABLE ONLY public.tidings_outbox_lease
    ADD CONSTRAINT tidings_outbox_lease_pkey PRIMARY KEY (single);
ALTER TABLE ONLY public.tidings_outbox
    ADD CONSTRAINT tidings_outbox_pkey PRIMARY KEY ("position");
CREATE INDEX tidings_outbox_invalid ON public.tidings_outbox USING btree ("position") WHERE (error IS NOT NULL);
CREATE INDEX tidings_outbox_waiting ON public.tidings_outbox USING btree ("position") WHERE (error IS NULL);
