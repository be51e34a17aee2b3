apiVersion: apps/v1
kind: Deployment
metadata:
  name: transload-states
spec:
  # SQLite admits one orchestrator, so the old pod ends before the new one starts.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: transload
      app.kubernetes.io/component: states
  template:
    metadata:
      labels:
        app.kubernetes.io/name: transload
        app.kubernetes.io/component: states
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: states
          image: transload
          command: [transload]
          args: [states, --machines, /etc/transload/machines]
          env:
            - name: TRANSLOAD_DATA_DIR
              value: /var/lib/transload
            - name: TRANSLOAD_LOG_FORMAT
              value: json
            - name: DFAKTO_STATES_HTTP__Listen
              value: 0.0.0.0:5500
            - name: DFAKTO_STATES_STATECORE__AwsAccessKey_FILE
              value: /run/secrets/keys/access-key
            - name: DFAKTO_STATES_STATECORE__AwsSecretKey_FILE
              value: /run/secrets/keys/secret-key
            - name: DFAKTO_STATES_STATECORE__StoresKey_FILE
              value: /run/secrets/states/stores-key
          # The password of the pages, OpenID Connect and the token of /metrics, as variables.
          envFrom:
            - secretRef: { name: transload-login, optional: true }
          ports:
            - name: http
              containerPort: 5500
          # The port opens after the database is migrated, which gets ten minutes.
          startupProbe:
            tcpSocket: { port: http }
            periodSeconds: 2
            failureThreshold: 300
          # Not /health: a restart does not bring a database back.
          livenessProbe:
            tcpSocket: { port: http }
            timeoutSeconds: 5
          # /health gives the database 5 s.
          readinessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 5
            timeoutSeconds: 6
          resources:
            requests: { cpu: 100m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - { name: data, mountPath: /var/lib/transload }
            - { name: temporary, mountPath: /tmp }
            - { name: machines, mountPath: /etc/transload/machines, readOnly: true }
            - { name: keys, mountPath: /run/secrets/keys, readOnly: true }
            - { name: states, mountPath: /run/secrets/states, readOnly: true }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: transload-states }
        # SQLite spills large sorts here.
        - name: temporary
          emptyDir: {}
        - name: machines
          configMap: { name: transload-machines }
        - name: keys
          secret: { secretName: transload-keys, defaultMode: 0440 }
        - name: states
          secret: { secretName: transload-states, defaultMode: 0440 }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: transload-states
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: v1
kind: Service
metadata:
  name: transload-states
spec:
  selector:
    app.kubernetes.io/name: transload
    app.kubernetes.io/component: states
  ports:
    - { name: http, port: 5500, targetPort: http }
