CREATE TABLE public.inventory (
    cluster text NOT NULL COLLATE pg_catalog."C",
    inventory_namespace text NOT NULL COLLATE pg_catalog."C",
    inventory_name text NOT NULL COLLATE pg_catalog."C",
    target_name text NOT NULL COLLATE pg_catalog."C",
    source_uid text NOT NULL COLLATE pg_catalog."C",
    resource_namespace text NOT NULL COLLATE pg_catalog."C",
    resource_name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    payload jsonb NOT NULL,
    row_hash bigint NOT NULL,
    exported_at timestamp with time zone NOT NULL
)
WITH (fillfactor='90');
CREATE TABLE public.inventory_exports (
    cluster text NOT NULL COLLATE pg_catalog."C",
    inventory_namespace text NOT NULL COLLATE pg_catalog."C",
    inventory_name text NOT NULL COLLATE pg_catalog."C",
    cluster_uid text NOT NULL,
    checksum text NOT NULL,
    item_count bigint NOT NULL,
    complete boolean NOT NULL,
    verified_at timestamp with time zone NOT NULL
);
INSERT INTO public.inventory (cluster, inventory_namespace, inventory_name, target_name, source_uid, resource_namespace, resource_name, kind, payload, row_hash, exported_at) VALUES ('prod-1', 'shop', 'apps', 'deployments', '7517d3a7-c284-4bb3-8d13-7acf45dbb032', 'shop', 'web', 'Deployment', '{"uid": "7517d3a7-c284-4bb3-8d13-7acf45dbb032", "kind": "Deployment", "name": "web", "group": "apps", "cluster": "prod-1", "version": "v1", "namespace": "shop", "attributes": {"env": [{"name": "REGION", "value": "no"}, {"name": "DB_PASSWORD", "value": {"reason": "sensitive-key", "redacted": true}}], "note": "Größe, \"quoted\"", "image": "web:1.0", "replicas": 2, "redundant": true}, "targetName": "deployments", "targetNamespace": "shop"}', 2491021953120093557, '2026-12-27 06:13:57.704664+00');
INSERT INTO public.inventory (cluster, inventory_namespace, inventory_name, target_name, source_uid, resource_namespace, resource_name, kind, payload, row_hash, exported_at) VALUES ('prod-1', 'shop', 'apps', 'deployments', '32c7a961-f568-4f30-b31b-9cdd0e38f178', 'shop', 'worker', 'Deployment', '{"uid": "32c7a961-f568-4f30-b31b-9cdd0e38f178", "kind": "Deployment", "name": "worker", "group": "apps", "cluster": "prod-1", "version": "v1", "namespace": "shop", "attributes": {"env": [{"name": "REGION", "value": "no"}], "note": "Sends mail", "image": "worker:1.0", "replicas": 1, "redundant": false}, "targetName": "deployments", "targetNamespace": "shop"}', -5590739815760260988, '2026-12-27 06:13:57.704664+00');
INSERT INTO public.inventory (cluster, inventory_namespace, inventory_name, target_name, source_uid, resource_namespace, resource_name, kind, payload, row_hash, exported_at) VALUES ('prod-1', '_cluster', 'roles', 'roles', '884040f2-56fc-4dca-972a-1642bf055b0f', '', 'Team:Audit', 'ClusterRole', '{"uid": "884040f2-56fc-4dca-972a-1642bf055b0f", "kind": "ClusterRole", "name": "Team:Audit", "group": "rbac.authorization.k8s.io", "cluster": "prod-1", "version": "v1", "namespace": "", "attributes": {"resource": {"rules": [{"verbs": ["get"], "apiGroups": ["apps"], "resources": ["deployments"]}], "metadata": {"labels": {"team": "shop"}, "creationTimestamp": "2026-12-27T06:13:56Z"}}}, "targetName": "roles", "targetNamespace": ""}', 8150332593059458971, '2026-12-27 06:13:57.64349+00');
INSERT INTO public.inventory (cluster, inventory_namespace, inventory_name, target_name, source_uid, resource_namespace, resource_name, kind, payload, row_hash, exported_at) VALUES ('prod-1', '_cluster', 'roles', 'roles', '78a1cc1a-e10d-48b1-81a8-c3ccddac3b76', '', 'Team:Read', 'ClusterRole', '{"uid": "78a1cc1a-e10d-48b1-81a8-c3ccddac3b76", "kind": "ClusterRole", "name": "Team:Read", "group": "rbac.authorization.k8s.io", "cluster": "prod-1", "version": "v1", "namespace": "", "attributes": {"resource": {"rules": [{"verbs": ["get"], "apiGroups": ["apps"], "resources": ["deployments"]}], "metadata": {"labels": {"team": "shop"}, "creationTimestamp": "2026-12-27T06:13:56Z"}}}, "targetName": "roles", "targetNamespace": ""}', 784027610650953984, '2026-12-27 06:13:57.64349+00');
INSERT INTO public.inventory (cluster, inventory_namespace, inventory_name, target_name, source_uid, resource_namespace, resource_name, kind, payload, row_hash, exported_at) VALUES ('prod-1', 'shop', 'apps', 'deployments', 'a906404f-146e-4d14-a212-d87a0eee5baa', 'shop', 'api', 'Deployment', '{"uid": "a906404f-146e-4d14-a212-d87a0eee5baa", "kind": "Deployment", "name": "api", "group": "apps", "cluster": "prod-1", "version": "v1", "namespace": "shop", "attributes": {"env": [{"name": "REGION", "value": "no"}], "note": "Takes orders", "image": "api:1.1", "replicas": 3, "redundant": true}, "targetName": "deployments", "targetNamespace": "shop"}', -3255219071626978197, '2026-12-27 06:14:00.373648+00');
INSERT INTO public.inventory_exports (cluster, inventory_namespace, inventory_name, cluster_uid, checksum, item_count, complete, verified_at) VALUES ('prod-1', '_cluster', 'roles', '07ace0fe-3f5c-4e4e-a2e6-3abe83ddeb00', '975d72a0b1a257ee7bfd3944dd8bb89b', 2, true, '2026-12-27 06:13:58.552848+00');
INSERT INTO public.inventory_exports (cluster, inventory_namespace, inventory_name, cluster_uid, checksum, item_count, complete, verified_at) VALUES ('prod-1', 'shop', 'apps', '07ace0fe-3f5c-4e4e-a2e6-3abe83ddeb00', '6bd2604694d59570a7ceba8736ff3264', 3, true, '2026-12-27 06:14:00.414282+00');
ALTER TABLE ONLY public.inventory_exports
    ADD CONSTRAINT inventory_exports_pkey PRIMARY KEY (cluster, inventory_namespace, inventory_name);
ALTER TABLE ONLY public.inventory
    ADD CONSTRAINT inventory_pkey PRIMARY KEY (cluster, inventory_namespace, inventory_name, target_name, source_uid);
CREATE INDEX inventory_resource_namespace_resource_name_kind_idx ON public.inventory USING btree (resource_namespace, resource_name, kind);
