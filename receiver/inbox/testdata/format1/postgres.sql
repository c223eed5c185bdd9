-- Written by package inbox at commit 19f42fd, and dumped with pg_dump --column-inserts. Never edit or regenerate it.
CREATE TABLE public.tidings_inbox (
    inbox text NOT NULL,
    event_key text NOT NULL,
    state text DEFAULT 'pending'::text NOT NULL,
    tries bigint DEFAULT 0 NOT NULL,
    due_at bigint NOT NULL,
    received_at bigint NOT NULL,
    event_id text NOT NULL,
    delivery_id text NOT NULL,
    attempt bigint NOT NULL,
    error text DEFAULT ''::text NOT NULL,
    event bytea
);
CREATE TABLE public.tidings_inbox_cursors (
    inbox text NOT NULL,
    feed_cursor text NOT NULL
);
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'processed', 'processed', 1, 1772366400000000000, 1772366400000000000, 'processed', 'delivery-1', 2, '', NULL);
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'sha256:fbc5b1abfc5c1f1c9093527b81266ca21f29aee8aef3dd1919fa3d7e9c7a9a67', 'processed', 1, 1772366400000000000, 1772366400000000000, 'sha256:fbc5b1abfc5c1f1c9093527b81266ca21f29aee8aef3dd1919fa3d7e9c7a9a67', 'delivery-1', 2, '', NULL);
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'dead-letter', 'aside', 1, 1772366400000000000, 1772366400000000000, 'dead-letter', 'delivery-1', 2, 'order not found', '\x7b226964223a22646561642d6c6574746572222c2274797065223a226f726465722e70616964222c2274696d657374616d70223a22323032362d30332d30315431313a30303a30305a222c2264617461223a7b227a223a20312e31302c2261223a225c75303030303cc3a927227d7d');
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'retrying', 'pending', 2, 1772370000000000000, 1772366400000000000, 'retrying', 'delivery-1', 2, 'connection refused', '\x7b226964223a227265747279696e67222c2274797065223a226f726465722e70616964222c2274696d657374616d70223a22323032362d30332d30315431313a30303a30305a222c2264617461223a7b227a223a20312e31302c2261223a225c75303030303cc3a927227d7d');
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'claimed', 'pending', 1, 1772366460000000000, 1772366400000000000, 'claimed', 'delivery-1', 2, '', '\x7b226964223a22636c61696d6564222c2274797065223a226f726465722e70616964222c2274696d657374616d70223a22323032362d30332d30315431313a30303a30305a222c2264617461223a7b227a223a20312e31302c2261223a225c75303030303cc3a927227d7d');
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'discarded', 'processed', 1, 1772366400000000000, 1772366400000000000, 'discarded', 'delivery-1', 2, 'discarded', NULL);
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'requeued', 'pending', 0, 1772366400000000000, 1772366400000000000, 'requeued', 'delivery-1', 2, 'order not found', '\x7b226964223a227265717565756564222c2274797065223a226f726465722e70616964222c2274696d657374616d70223a22323032362d30332d30315431313a30303a30305a222c2264617461223a7b227a223a20312e31302c2261223a225c75303030303cc3a927227d7d');
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'pending', 'pending', 0, 1772366399999999999, 1772366400000000000, 'pending', 'delivery-1', 2, '', '\x7b226964223a2270656e64696e67222c2274797065223a226f726465722e70616964222c2274696d657374616d70223a22323032362d30332d30315431313a30303a30305a222c2264617461223a7b227a223a20312e31302c2261223a225c75303030303cc3a927227d7d');
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('default', 'from-feed', 'pending', 0, 1772366399999999999, 1772366400000000000, 'from-feed', '', 0, '', '\x7b226964223a2266726f6d2d66656564222c2274797065223a226f726465722e70616964222c2274696d657374616d70223a22323032362d30332d30315431313a30303a30305a222c2264617461223a7b227a223a20312e31302c2261223a225c75303030303cc3a927227d7d');
INSERT INTO public.tidings_inbox (inbox, event_key, state, tries, due_at, received_at, event_id, delivery_id, attempt, error, event) VALUES ('alerts', '["ae_1","firing","2026-03-01T11:00:00.000Z"]', 'pending', 0, 1772366399999999999, 1772366400000000000, 'ae_1', '', 0, '', '\x7b226964223a2261655f31222c227374617465223a22666972696e67222c226174223a22323032362d30332d30315431313a30303a30302e3030305a227d');
INSERT INTO public.tidings_inbox_cursors (inbox, feed_cursor) VALUES ('default', 'cursor-of-default');
INSERT INTO public.tidings_inbox_cursors (inbox, feed_cursor) VALUES ('alerts', 'cursor-of-alerts');
ALTER TABLE ONLY public.tidings_inbox_cursors
    ADD CONSTRAINT tidings_inbox_cursors_pkey PRIMARY KEY (inbox);
ALTER TABLE ONLY public.tidings_inbox
    ADD CONSTRAINT tidings_inbox_pkey PRIMARY KEY (inbox, event_key);
CREATE INDEX tidings_inbox_due ON public.tidings_inbox USING btree (inbox, state, due_at);
