# Digital Slide Archive with the plugin. See docs/how-to/deploy.md.
name: nephroloop

x-archive: &archive
  image: &dsa-image ${DSA_IMAGE:-dsarchive/dsa_common}
  restart: unless-stopped
  environment:
    DSA_USER: ${DSA_USER:?Set DSA_USER to your user and group ids, such as 1000:1000}
    DSA_PROVISION_YAML: /provision.yaml
    DSA_WORKER_CONCURRENCY: ${JOBS_PER_WORKER:-1}
  configs: [provision.yaml]

services:
  # It only puts the image on this host, for the archive to register.
  plugin:
    image: nephroloop:latest
    # It is built if it is missing, or with --build. Any build can change its digest.
    pull_policy: never
    build:
      context: ..
      args:
        VARIANT: ${VARIANT:-gpu}
    command: --list_cli
    network_mode: none

  girder:
    <<: *archive
    command: /opt/digital_slide_archive/devops/dsa/start_girder.sh
    privileged: true # For the FUSE mount that serves slides of several files.
    ports: ["${DSA_LISTEN:-127.0.0.1:8080}:8080"]
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - ../plugin/girder_nephroloop:/girder-nephroloop:ro
      - assetstore:/assetstore
      - logs:/logs
    depends_on:
      # Tasks are bound to the image's digest, and Girder adds the image again when it starts.
      plugin: { condition: service_completed_successfully, restart: true }
      memcached: { condition: service_started }
      mongodb: { condition: service_started }
      rabbitmq: { condition: service_started }
      volumes: { condition: service_completed_successfully }

  worker:
    <<: *archive
    command: /opt/digital_slide_archive/devops/dsa/start_worker.sh
    scale: ${WORKERS:-2}
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - /tmp:/tmp
    depends_on: [rabbitmq]

  # New volumes belong to root, and the archive runs as DSA_USER.
  volumes:
    image: *dsa-image
    command: chown ${DSA_USER} /assetstore /logs
    volumes: ["assetstore:/assetstore", "logs:/logs"]

  mongodb:
    image: mongo:8.0
    restart: unless-stopped
    volumes: ["database:/data/db"]

  memcached:
    image: memcached:1.6
    restart: unless-stopped
    command: --memory-limit 4096 --max-item-size 8M

  rabbitmq:
    image: rabbitmq:4.1
    restart: unless-stopped
    configs: [{ source: rabbitmq.conf, target: /etc/rabbitmq/conf.d/90-nephroloop.conf }]

configs:
  rabbitmq.conf:
    content: |
      # Its default of half an hour would drop a long Retrain's job.
      consumer_timeout = 604800000
      # Celery needs these, and RabbitMQ 4.3 refuses them by default.
      deprecated_features.permit.transient_nonexcl_queues = true
      deprecated_features.permit.global_qos = true

  provision.yaml:
    content: |
      use_defaults: true
      slicer-cli-image-pull: [] # By default, HistomicsTK's image is pulled at every start.
      # The server plugin. pip builds beside the source, and the mount is read-only.
      shell:
        - cp -rT /girder-nephroloop /tmp/plugin && pip install --no-deps /tmp/plugin
      admin:
        login: admin
        password: "${DSA_ADMIN_PASSWORD:?Set DSA_ADMIN_PASSWORD, with no quotes in it}"
        firstName: Archive
        lastName: Admin
        email: admin@example.invalid
      assetstore: {method: createFilesystemAssetstore, name: Files, root: /assetstore}
      resources:
        - {model: collection, name: Tasks, creator: "resource:admin", public: true}
        - model: folder
          name: Slicer CLI Web Tasks
          parent: resource:collection/Tasks
          parentType: collection
          creator: resource:admin
          public: true
      settings:
        core.registration_policy: closed
        histomicsui.webroot_path: histomics
        slicer_cli_web.task_folder: resourceid:collection/Tasks/Slicer CLI Web Tasks
        worker.api_url: http://girder:8080/api/v1
        worker.backend: rpc://guest:guest@rabbitmq
        worker.broker: amqp://guest:guest@rabbitmq
      slicer-cli-image: ["nephroloop:latest"]

volumes:
  assetstore:
  database:
  logs:
