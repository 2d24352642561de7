# Three replicas on a PostgreSQL of your own. Set the image, make the secret, and apply:
#   kubectl create secret generic engram --from-file=token --from-literal=postgres-url="$URL"
#   kubectl apply -f docker/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: engram
spec:
  replicas: 3
  selector:
    matchLabels: {app: engram}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: engram}
    spec:
      automountServiceAccountToken: false
      # A Service named engram would otherwise fill the environment with ENGRAM_ variables.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 7411
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: engram}
      containers:
        - name: engramd
          image: engram  # built from docker/Dockerfile, and pushed where your cluster can pull it
          imagePullPolicy: IfNotPresent
          env:
            - name: ENGRAM_POSTGRES
              valueFrom:
                secretKeyRef: {name: engram, key: postgres-url}
            - {name: ENGRAM_TOKEN_FILE, value: /run/secrets/engram/token}
          ports:
            - {name: grpc, containerPort: 7411}
          # Each replica holds everything, so give all the same limit.
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          # The port opens once every memory is loaded.
          startupProbe:
            grpc: {port: 7411, service: liveness}
            periodSeconds: 2
            failureThreshold: 300
          # Fails while the database is out of reach.
          readinessProbe:
            grpc: {port: 7411}
            periodSeconds: 2
          # Does not, since a restart would end stale reads too.
          livenessProbe:
            grpc: {port: 7411, service: liveness}
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /run/secrets/engram, readOnly: true}
      volumes:
        - name: token
          secret:
            secretName: engram
            defaultMode: 0440
            items: [{key: token, path: token}]
---
# Gives each connection to one replica that is ready.
apiVersion: v1
kind: Service
metadata:
  name: engram
spec:
  selector: {app: engram}
  ports:
    - {name: grpc, port: 7411, appProtocol: grpc}
---
# Resolves to every replica, ready or not, for clients that balance calls and watch health
# themselves. Only through this name do stale reads go on while the database is down.
apiVersion: v1
kind: Service
metadata:
  name: engram-replicas
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: engram}
  ports:
    - {name: grpc, port: 7411, appProtocol: grpc}
