# A Valkey with a backup each night, of which any second of the last two weeks can be recovered.
# The Secret s3 needs the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Until it has them, the Valkey serves and reports BackupFailing.
valkey:
  spec:
    replicas: 1
    resources:
      limits: {memory: 1Gi}
    backup:
      storage:
        s3: {bucket: backups, prefix: production, endpoint: "https://s3.example.com", credentialsSecret: {name: s3}}
      schedule: "0 3 * * *"
      retention: 14d
      continuous: true
