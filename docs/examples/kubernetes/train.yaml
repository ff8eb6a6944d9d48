# Two pods of eight GPUs each train together. First make the secret:
#   kubectl create secret generic train --from-literal=secret=$(openssl rand -hex 32)
apiVersion: v1
kind: Service
metadata:
  name: train
spec:
  clusterIP: None # headless: each pod gets a name, such as train-0.train
  publishNotReadyAddresses: true
  selector:
    job-name: train
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: train
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
---
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  completionMode: Indexed
  completions: 2
  parallelism: 2
  backoffLimit: 0
  template:
    spec:
      subdomain: train
      restartPolicy: Never
      terminationGracePeriodSeconds: 30
      containers:
        - name: train
          image: registry.example.com/train
          command: [mpiboot, run, --pods=2, --max-restarts=3]
          args: [--, python3, train.py, --checkpoint=/checkpoints/train.pt]
          env:
            - name: MPIBOOT_SECRET
              valueFrom:
                secretKeyRef: {name: train, key: secret}
          resources:
            limits:
              nvidia.com/gpu: 8
          volumeMounts:
            - {name: checkpoints, mountPath: /checkpoints}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: checkpoints, persistentVolumeClaim: {claimName: train}}
        - {name: shm, emptyDir: {medium: Memory}}
